"""`export`: write the flipped copies that a policy permits."""
