"""Every table, sentence, figure and page. matplotlib is imported only when a figure is drawn."""
