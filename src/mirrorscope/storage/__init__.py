"""The files that mirrorscope writes and reads back."""
