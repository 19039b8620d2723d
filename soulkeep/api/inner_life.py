from soulkeep.api import follow_ups as people
from soulkeep.api import gates, heartbeat, seed

urlpatterns = [*seed.urlpatterns, *heartbeat.urlpatterns, *gates.urlpatterns, *people.urlpatterns]
