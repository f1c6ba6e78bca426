from xml.etree import ElementTree


def texts(svg):
    """What an SVG says. It must be well-formed."""
    root = ElementTree.fromstring(svg)
    return ["".join(each.itertext()) for each in root.iter("{http://www.w3.org/2000/svg}text")]
