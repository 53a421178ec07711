"""Making cameras ready in bulk: a login, assignments and a boot folder for each."""

from plotcam.provision.boot_folder import Access, WiFi
from plotcam.provision.fleet import Outcome, provision_cameras
from plotcam.provision.logins import Logins
from plotcam.provision.repository import Repository

__all__ = ["Access", "Logins", "Outcome", "Repository", "WiFi", "provision_cameras"]
