"""Each command's steps from its source to its result. No workflow imports another."""
