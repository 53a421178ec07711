"""The hub's pages and JSON API. They are drawn on the server and load nothing from elsewhere."""

from plotcam.hub.web.access import Access
from plotcam.hub.web.app import create_app
from plotcam.hub.web.server import serving, serving_notice

__all__ = ["Access", "create_app", "serving", "serving_notice"]
