"""Print a category's shelf as HTML: python shelf.py CATEGORY"""

import os
import sys
from html import escape
from urllib.parse import quote

import pundit

PLACES = 4


def shelf(client: pundit.Client, category: str) -> str:
    """Titles, ids and categories are other people's text, so each is escaped."""
    try:
        rows = client.top(f"category:{category}", n=PLACES)
    except pundit.BadInput:  # a category with no products has no board
        rows = []
    lines = [f"<h2>Best in {escape(category)}</h2>", "<ol>"]
    for row in rows:
        link = f'<a href="/products?sku={quote(row.item, safe="")}">{escape(row.title or row.item)}</a>'
        lines.append(f"  <li>{link} {row.mean:.1f} stars</li>")
    return "\n".join([*lines, "</ol>"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    url = os.environ.get("PUNDIT_REDIS__URL", "redis://localhost:6379/0")
    print(shelf(pundit.Client(url, namespace="storefront"), sys.argv[1]))
