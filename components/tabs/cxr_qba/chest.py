"""The drawn chest, 400 × 400, on which regions are boxed. The patient's right is on the left."""

from markupsafe import Markup

from components.draw.markup import html

_HALF = Markup(  # a lung, its collarbone and ribs, and a shoulder
    '<path d="M180 52C120 44 66 120 54 322Q110 272 186 296z" fill="#10151c"/>'
    '<g fill="none" stroke="#cfd6df" stroke-linecap="round">'
    '<path d="M186 70Q130 44 72 52" stroke-width="8" opacity=".6"/>'
    '<path d="M190 95Q120 70 88 112M190 130Q105 102 70 156M190 165Q95 138 58 200'
    'M190 200Q88 174 52 244M190 235Q84 212 48 288" stroke-width="7" opacity=".22"/></g>'
    '<circle cx="42" cy="72" r="24" fill="#cfd6df" opacity=".35"/>'
)
CHEST = html(
    '<rect width="400" height="400" rx="12" fill="#10151c"/>'
    '<path d="M160 0v18Q60 26 8 50v70l26 14L28 400h344l-6-266 26-14V50Q340 26 240 18V0z" '
    'fill="#59636f"/>'
    '{0}<g transform="matrix(-1 0 0 1 400 0)">{0}</g>'
    '<path d="M186 20h28v360h-28z" fill="#cfd6df" opacity=".3"/>'
    '<path d="M186 110q42-14 46 22l-2 58q58 40 54 100q-60 22-116 2q-16-50 14-98z" fill="#a7b0bb"/>'
    '<path d="M200 22v112l-20 26m20-26l22 26" stroke="#10151c" stroke-width="9" fill="none" '
    'opacity=".6"/>'
    '<g font-weight="700"><text x="22" y="28" style="fill:#fff;font-size:20px">R</text>'
    '<text x="378" y="28" style="fill:#fff;font-size:20px">L</text></g>',
    _HALF,
)
