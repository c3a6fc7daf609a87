"""The web inbox: pages rendered on the server, under /inbox.

To add routes, make a module with an `APIRouter` named `router` and list it in `_app._ROUTES`.
Paths are relative to the inbox, so "/sw.js" is served as /inbox/sw.js. In a route:

- A parameter of type `_session.SignedIn` refuses strangers, and has `.viewer.person`,
  `.viewer.device` (the device's id) and `.engine`. On any method but GET it also demands the CSRF
  token: a form field `csrf`, or the header `X-CSRF-Token`. Pages have it in `<meta name="csrf">`,
  and `.csrf` holds it. Routes for one request's emailed link never pass as `SignedIn`.
- `_pages.render` draws a template that extends base.html, and `_pages.go` redirects.
- Every address is relative, since a proxy may add a prefix that the server never sees. Templates
  start theirs with `{{ root }}`, and scripts find it in `<meta name="root">`.
- A `SaysoError` becomes an error page with the fitting status. No inline script or style runs.
"""
