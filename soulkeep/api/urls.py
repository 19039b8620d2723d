from django.urls import path

from soulkeep.api import invites, keys, org, oversight, people

urlpatterns = [
    *oversight.urlpatterns,
    path("me", keys.Me.as_view()),
    path("keys/<uuid:key_id>", keys.KeyDetail.as_view()),
    path("keys/<uuid:key_id>/rotate", keys.KeyRotate.as_view()),
    path("scopes", org.ScopeList.as_view()),
    path("journal", org.JournalList.as_view()),
    path("jobs", org.JobList.as_view()),
    path("jobs/<uuid:job_id>", org.JobDetail.as_view()),
    path("jobs/<uuid:job_id>/retry", org.JobRetry.as_view()),
    path("jobs/<uuid:job_id>/cancel", org.JobCancellation.as_view()),
    path("people", people.PersonList.as_view()),
    path("members/<path:user_id>", people.MemberDetail.as_view()),
    path("aliases", people.AliasList.as_view()),
    path("aliases/<path:alias>", people.AliasDetail.as_view()),
    path("invites", invites.InviteList.as_view()),
    path("invites/bulk", invites.BulkInvites.as_view()),
    path("invites/<uuid:invite_id>/resend", invites.InviteResend.as_view()),
    path("invites/accept", invites.InviteAcceptance.as_view()),
    path("invites/<uuid:invite_id>", invites.InviteDetail.as_view()),
]
