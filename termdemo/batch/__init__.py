"""Every recording below a folder, on one machine or on a Ray cluster."""
