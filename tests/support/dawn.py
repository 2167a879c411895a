"""Dawn on Mesa 26, whichever driver this process has: it refuses Mesa 22."""

from functools import cache

from farm.workers.child import Child
from farm.workers.discovery import quick_offers
from tests.support.drivers import mesa26


@cache
def dawn_offer():
    with Child() as child:
        [offer] = quick_offers(child, mesa26(), "dawn")
    assert not offer.unusable, offer.unusable
    return offer
