"""Word search in scanned pages."""
