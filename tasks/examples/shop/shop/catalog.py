"""Products, their tags and their categories."""

import re


def all_tags(tags_by_product: dict[str, list[str]]) -> list[str]:
    """Return every use of a tag, product by product."""
    tags = []
    for product_tags in tags_by_product.values():
        tags = tags + product_tags
    return tags


def subcategories(children: dict[str, list[str]], top: str) -> list[str]:
    """Return `top` and everything below it, nearest first."""
    found = [top]
    queue = [top]
    while queue:
        category = queue.pop(0)
        for child in children.get(category, []):
            if child not in found:
                found.append(child)
                queue.append(child)
    return found


def slug(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")
