"""Content security policies. `PUBLIC_POLICY` is the default, and a view chooses another with `csp_override`."""

from django.utils.csp import CSP

PUBLIC_POLICY: dict[str, list[str]] = {
    "default-src": [CSP.NONE],
    "style-src": [CSP.SELF],
    "form-action": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "frame-ancestors": [CSP.NONE],
    "img-src": [CSP.SELF],
}
ADMIN_POLICY: dict[str, list[str]] = PUBLIC_POLICY | {
    "img-src": [CSP.SELF, "data:"],
    "font-src": [CSP.SELF],
    "connect-src": [CSP.SELF],
    "manifest-src": [CSP.SELF],
    "frame-src": [CSP.SELF],
    # django-unfold's Alpine compiles the expressions in its attributes, and sizes the action bar by a style attribute.
    "script-src": [CSP.SELF, CSP.UNSAFE_EVAL],
    "style-src-attr": [CSP.UNSAFE_INLINE],
}
