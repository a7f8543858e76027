from django.db import models


class Owner(models.Model):
    name = models.CharField(max_length=80)


class Pet(models.Model):
    name = models.CharField(max_length=80)
    owner = models.ForeignKey(Owner, models.CASCADE, related_name="pets")


class Visit(models.Model):
    pet = models.ForeignKey(Pet, models.CASCADE, related_name="visits")
    cents = models.IntegerField()
    paid = models.BooleanField(default=False)
