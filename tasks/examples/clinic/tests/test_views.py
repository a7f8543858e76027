import pytest
from visits.models import Owner, Pet, Visit


@pytest.mark.django_db
def test_balances(client):
    owner = Owner.objects.create(name="Ada")
    for name in ["Rex", "Tom", "Kit", "Bo", "Pip", "Sam"]:
        pet = Pet.objects.create(name=name, owner=owner)
        Visit.objects.create(pet=pet, cents=4000)
        Visit.objects.create(pet=pet, cents=2500, paid=True)

    rows = client.get("/balances/").json()["balances"]

    assert len(rows) == 6
    assert rows[0] == {"pet": "Rex", "owner": "Ada", "due": 4000}
