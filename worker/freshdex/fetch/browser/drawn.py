"""Scripts that read a page as it is drawn, with its shadow trees and the frames of its origin."""

# A closed shadow tree is as visible as any other, but no script could read it.
OPEN_SHADOWS = """{
    const attach = Element.prototype.attachShadow;
    Element.prototype.attachShadow = function (init) {
        return attach.call(this, {...init, mode: "open"});
    };
}"""

# It also wakes the frames that would wait until they are scrolled to.
TEXT_LENGTH = """() => {
    const within = root => [...root.querySelectorAll("*")].reduce((sum, element) => {
        if (element.loading === "lazy" && element.localName === "iframe") element.loading = "eager";
        const shadow = element.shadowRoot, frame = element.contentDocument;
        return sum + (shadow ? shadow.textContent.length + within(shadow) : 0)
            + (frame ? length(frame) : 0);
    }, 0);
    const length = document => (document.body?.innerText.length ?? 0) + within(document);
    return length(document);
}"""

# The copy is made in a document that runs and loads nothing. What a stylesheet says of an element
# is written into it where that changes the text: struck out, raised, hidden or on its own line.
HTML_UP_TO = """limit => {
    const inert = document.implementation.createHTMLDocument();
    const laysOut = style => /flex|grid/.test(style?.display);
    const looks = (element, style, outer) => {
        const said = [];
        if (style.textDecorationLine.includes("line-through"))
            said.push("text-decoration:line-through");
        if (element.localName === "span" && /^(sub|super)$/.test(style.verticalAlign))
            said.push(`vertical-align:${style.verticalAlign}`);
        const inLine = element.localName === "span" && !element.querySelector("p, div, pre");
        const floats = style.float !== "none" || /absolute|fixed/.test(style.position);
        const isLine = style.display === "block" && !laysOut(outer) && !floats;
        if (inLine && (style.display === "none" || isLine)) said.push(`display:${style.display}`);
        else if (element.localName === "div" && (laysOut(style) || /^table/.test(style.display)))
            said.push(`display:${style.display}`);
        return said.map(declaration => declaration + ";").join("");
    };
    const shown = node => {
        if (node.localName === "noscript") return [];
        const given = node.localName === "slot" ? node.assignedNodes() : [];
        return given.length ? given : (node.shadowRoot ?? node).childNodes;
    };
    const copy = (node, outer) => {
        if (node.nodeType !== Node.ELEMENT_NODE) return inert.importNode(node);
        const framed = node.contentDocument && node.clientHeight > 1 && node.contentDocument.body;
        const isBox = framed || node.localName === "frameset";
        const twin = isBox ? inert.createElement("div") : inert.importNode(node);
        const style = getComputedStyle(node), said = looks(node, style, outer);
        if (said) twin.setAttribute("style", said + (node.getAttribute("style") ?? ""));
        if (node.localName === "input") twin.toggleAttribute("checked", node.checked);
        if (node.ownerDocument !== document && node.localName === "a" && node.hasAttribute("href"))
            twin.setAttribute("href", node.href);
        const isScoped = child => child.localName === "style" && child.getRootNode() !== document;
        for (const child of framed ? [framed] : shown(node))
            if (!isScoped(child)) twin.append(copy(child, style));
        if (node.localName !== "body" || node.ownerDocument === document) return twin;
        const box = inert.createElement("div");
        box.append(...twin.childNodes);
        return box;
    };
    const html = "<!doctype html>" + copy(document.documentElement).outerHTML;
    return html.length > limit ? null : html.toWellFormed();
}"""
