"""Cards are kept in the cache, or a long list would need a redactor for each of its sessions."""

from functools import partial
from hashlib import blake2b

import msgspec

from sessionary.catalog.current import Catalog
from sessionary.catalog.inventory import Family
from sessionary.catalog.records import Card, entry_stamp
from sessionary.catalog.showing import showing
from sessionary.parallel import run_in_turn
from sessionary.privacy.known import known_secrets


def cards_of(catalog: Catalog, families: list[Family]) -> dict[Family, Card]:
    """Of those that can be read."""
    catalog.learn(thread for family in families for thread in family.threads)
    projects = {family.header.cwd for family in families}
    known = run_in_turn(partial(known_secrets, catalog.places), projects)
    secrets = {cwd: sorted(found.values) for cwd, found in known}
    read = (family for family in families if family.main.summary)
    keys = {f: (f.main.number, _basis(f, secrets[f.header.cwd])) for f in read}
    cards = catalog.cache.cards([number for number, _ in keys.values()])
    if missing := [family for family, key in keys.items() if key not in cards]:
        with showing(catalog, missing) as shown:
            made = {keys[family]: card for family, (card, _) in shown.items()}
        catalog.cache.save_cards(made)
        cards |= made
    return {family: cards[key] for family, key in keys.items()}


def _basis(family: Family, known_secrets: list[bytes]) -> bytes:
    """A digest of all that a card depends on."""
    files = [(entry_stamp(thread.entry), thread.summary) for thread in family.threads]
    names = [(name or "").encode(errors="replace") for name in (family.title, family.header.cwd)]
    return blake2b(msgspec.msgpack.encode((files, names, known_secrets)), digest_size=16).digest()
