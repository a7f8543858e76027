from shop.catalog import all_tags, slug, subcategories


def test_all_tags():
    tags = {"mug": ["kitchen", "gift"], "tea": ["food"], "pot": ["kitchen"]}
    assert all_tags(tags) == ["kitchen", "gift", "food", "kitchen"]


def test_subcategories_are_listed_once():
    children = {"home": ["kitchen", "gifts"], "kitchen": ["mugs", "pots"], "gifts": ["mugs"]}
    assert subcategories(children, "home") == ["home", "kitchen", "gifts", "mugs", "pots"]


def test_subcategories_of_a_full_catalog():
    children = {"home": [f"aisle-{a}" for a in range(20)]}
    children |= {f"aisle-{a}": [f"shelf-{a}-{s}" for s in range(15)] for a in range(20)}
    assert len(subcategories(children, "home")) == 1 + 20 + 20 * 15


def test_slug():
    assert slug("Earl Grey (250 g)") == "earl-grey-250-g"
