"""What `refmem init` can establish about a data file, and what it must ask."""
