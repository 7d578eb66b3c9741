"""Speaker turns and corrected labels in; annotations out."""
