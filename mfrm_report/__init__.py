"""Many-facet Rasch and relational event models, with reports that you can hand on."""

import lazy_loader

# The public names are listed in __init__.pyi, and each is imported when first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
