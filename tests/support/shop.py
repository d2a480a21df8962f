"""Pages of a small shop, with the menus and margins that real sites have."""

THINGS = ("Lamp", "Kettle", "Rug", "Stool", "Vase", "Mirror", "Clock")


def name(n):
    return f"{THINGS[n % 7]} model {chr(65 + n % 26)}{n}"


def card(n):
    sale = '<span class="badge">Sale</span>' * (n % 4 == 0)
    tags = "".join(f'<a class="tag" href="/tag/{t}">{t}</a>' for t in ("home", "gift", "new")[: 1 + n % 3])
    return (
        f'<article class="product css-1x{n}y2 col-md-3 {"odd" if n % 2 else "even"}">{sale}'
        f'<a href="/p/{n}"><img src="/i/{n}.jpg"></a><h3><a href="/p/{n}">{name(n)}</a></h3>'
        f'<p class="price">£{n + 1}.50</p><span class="reviews">{n + 1} review{"s" * (n > 0)}</span>'
        f'<div>{tags}</div><button>Add to basket</button><a href="/p/{n}">Read more</a></article>'
    )


def page(content, pager=""):
    menu = "".join(f'<li><a href="/c/{n}">Department number {n}</a></li>' for n in range(40))
    news = "".join(
        f'<li><a href="/n/{n}">Some news from the shop floor, part {n}</a> 2024-01-{n + 10}</li>' for n in range(6)
    )
    return (
        f"<!doctype html><html><head><title>Shop</title></head><body><nav><ul>{menu}</ul></nav>"
        f'<div class="wrap"><div class="sidebar"><ul>{news}</ul></div><div id="content">{content}{pager}</div></div>'
        f"<footer><ul>{menu}</ul></footer></body></html>"
    )


def cards(numbers, pager=""):
    return page("".join(map(card, numbers)), pager)
