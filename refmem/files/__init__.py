"""Problem files, data tables, result folders and the catalogue of golden cases."""
