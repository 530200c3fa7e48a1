"""Train the network that says where the text finder need look."""
