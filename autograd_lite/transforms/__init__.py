"""`grad` and the other functions that turn a function into its derivative."""
