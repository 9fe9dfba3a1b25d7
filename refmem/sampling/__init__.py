"""The average spectrum method, and exact references for any code that samples it."""
