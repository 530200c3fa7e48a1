"""The public functions and their results. Import them from `mirrorscope` itself."""
