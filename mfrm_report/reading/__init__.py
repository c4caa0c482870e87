"""Tables as people save them, and Facets specifications."""
