import pytest

import toys
from galleries import enrol, toy_gallery


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Toy people p0 to p39. Of p39's photographs one has no face, one two, and one an unusable face."""
    orders = {(39, 10): toys.BLANK, (39, -45): toys.TWO_FACES, (39, 90): toys.UNREADABLE}
    return toys.photographs(tmp_path_factory.mktemp("photos"), 40, orders).parent


@pytest.fixture
def gallery(tmp_path, photos):
    return enrol(toy_gallery(tmp_path / "people.gallery"), photos, range(4))


@pytest.fixture
def calibrated(gallery, photos):
    gallery.calibrate(photos / "manifest.csv", jobs=1)
    return gallery
