from continuity.api import gates, heartbeat, people, seed

urlpatterns = [*seed.urlpatterns, *heartbeat.urlpatterns, *gates.urlpatterns, *people.urlpatterns]
