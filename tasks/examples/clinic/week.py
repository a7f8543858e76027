"""A week at the clinic: pets and visits are stored, and the balances are asked for each day."""

import hashlib
import os
import random

import django
from django.core.management import call_command
from django.test import Client

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()

from visits.models import Owner, Pet, Visit  # noqa: E402

call_command("migrate", run_syncdb=True, verbosity=0)
draw = random.Random(1)
owners = Owner.objects.bulk_create(Owner(name=f"owner {at}") for at in range(60))
pets = Pet.objects.bulk_create(
    Pet(name=f"pet {at}", owner=draw.choice(owners)) for at in range(150)
)
for _ in range(7):
    Visit.objects.bulk_create(
        Visit(pet=pet, cents=draw.randrange(1000, 9000), paid=draw.random() < 0.6)
        for pet in draw.sample(pets, 40)
    )
    answer = Client(SERVER_NAME="localhost").get("/balances/")
    print(answer.status_code, hashlib.sha256(answer.content).hexdigest())
