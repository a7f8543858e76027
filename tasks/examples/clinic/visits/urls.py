from django.urls import path

from visits import views

urlpatterns = [path("balances/", views.balances)]
