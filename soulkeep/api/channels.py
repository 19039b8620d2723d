"""Souls in chat apps."""

from uuid import UUID

from rest_framework.response import Response

from memory.channels.schemas import ChannelChange, ChannelOut, NewChannel, RoomChange, RoomOut
from memory.channels.selectors import (
    access_channel,
    described,
    described_room,
    rooms_of,
    visible_channels,
)
from memory.channels.services.channels import change_room
from soulkeep.api.base import OrgView, operation
from soulkeep.channels import connecting
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page


class ChannelList(OrgView):
    @operation("list_channels", {200: Page[ChannelOut]})
    def get(self, query: PageQuery) -> Response:
        return self.page(visible_channels(self.access), query, described)

    @operation("add_channel", {201: ChannelOut}, repeatable=True)
    def post(self, body: NewChannel) -> Response:
        """Connect a soul to a bot, once its service has accepted the credentials."""
        return Response(described(connecting.connect_channel(self.access, body)), 201)


class ChannelDetail(OrgView):
    @operation("get_channel", {200: ChannelOut})
    def get(self, channel_id: UUID) -> Response:
        return Response(described(access_channel(self.access, channel_id)))

    @operation("change_channel", {200: ChannelOut}, repeatable=True)
    def patch(self, channel_id: UUID, body: ChannelChange) -> Response:
        return Response(described(connecting.change_channel(self.access, channel_id, body)))

    @operation("remove_channel", {204: None}, repeatable=True)
    def delete(self, channel_id: UUID) -> Response:
        """What was remembered through it stays."""
        connecting.remove_channel(self.access, channel_id)
        return Response(status=204)


class ChannelCheck(OrgView):
    @operation("check_channel", {200: ChannelOut}, repeatable=True)
    def post(self, channel_id: UUID) -> Response:
        """Ask its service again. `problem` says what is wrong."""
        return Response(described(connecting.check_channel(self.access, channel_id)))


class RoomList(OrgView):
    @operation("list_rooms", {200: Page[RoomOut]})
    def get(self, channel_id: UUID, query: PageQuery) -> Response:
        """The groups in which the bot has heard a message."""
        return self.page(rooms_of(self.access, channel_id), query, described_room)


class RoomDetail(OrgView):
    @operation("change_room", {200: RoomOut}, repeatable=True)
    def put(self, channel_id: UUID, room_id: UUID, body: RoomChange) -> Response:
        """Say which scopes may be read there, by anyone who is in it."""
        return Response(described_room(change_room(self.access, channel_id, room_id, body)))
