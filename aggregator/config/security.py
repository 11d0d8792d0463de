"""Settings for HTTPS and signing in. Upper-case names here become Django settings."""

from datetime import timedelta

from aggregator.config import environment, site_url

_SITE = site_url.parse_site_url()
_HTTPS = _SITE.scheme == "https"

ALLOWED_HOSTS = [_SITE.netloc.removesuffix(f":{_SITE.port}"), "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [_SITE.geturl()]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _HTTPS
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _HTTPS else None
SECURE_SSL_HOST = _SITE.netloc
# Health checks and metrics scrapers connect directly to the port, in plain HTTP.
SECURE_REDIRECT_EXEMPT = [r"\A(healthz|metrics)\Z"]
SECURE_HSTS_SECONDS = environment.whole_number("COPYDESK_HSTS_DAYS", 180) * 86_400 if _HTTPS else 0
# These ask for includeSubDomains and preload, which would force HTTPS on the publisher's other hosts.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# We never terminate TLS ourselves, so an https site URL implies at least one reverse proxy.
TRUSTED_PROXIES = environment.whole_number("COPYDESK_PROXIES", 1 if _HTTPS else 0)
DATA_UPLOAD_MAX_MEMORY_SIZE = 5_000_000

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{_name}Validator"}
    for _name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
PASSWORD_RESET_TIMEOUT = 3600

# Lock out by username and IP address together, so that a stranger cannot lock an editor out from elsewhere.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False
# The username is masked because people sometimes type their password into that field.
AXES_SENSITIVE_PARAMETERS = ["username", "code"]
AXES_CLIENT_IP_CALLABLE = "aggregator.ratelimit.axes_client_ip"
AXES_USERNAME_CALLABLE = "aggregator.ratelimit.axes_username"
AXES_LOCKOUT_CALLABLE = "digest.web.login.locked_out"
OTP_TOTP_ISSUER = _SITE.hostname if ":" not in (_SITE.hostname or "") else "Copydesk"
