"""The words, code and page of an audit of volumes."""
