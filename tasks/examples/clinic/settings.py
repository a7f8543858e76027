import os

SECRET_KEY = "only for this example"
INSTALLED_APPS = ["visits"]
ROOT_URLCONF = "visits.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

if "PGDATABASE" in os.environ:  # as `--service postgres` sets it
    DATABASE = {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}
else:
    DATABASE = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
DATABASES = {"default": DATABASE}
