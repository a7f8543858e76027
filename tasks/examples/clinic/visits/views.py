from django.http import JsonResponse

from visits.models import Pet


def balances(request):
    """What is still to be paid for each pet."""
    rows = []
    for pet in Pet.objects.order_by("id"):
        due = sum(visit.cents for visit in pet.visits.filter(paid=False))
        rows.append({"pet": pet.name, "owner": pet.owner.name, "due": due})
    return JsonResponse({"balances": rows})
