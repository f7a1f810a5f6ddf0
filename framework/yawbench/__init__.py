"""Compare face-recognition pipelines across head pose.

`__init__.pyi` is the export list. Each name is imported on first use, so that the command starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
