"""Model spectra, and mock data from them."""
