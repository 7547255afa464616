"""Teachers: sources of advice, each giving an action and how sure it is."""

from socialrl.teachers.base import Member, Stage, Teacher, TeacherSettings
from socialrl.teachers.demonstrations import Demonstrations
from socialrl.teachers.experts import PretrainedSettings, RandomSettings, ScriptedSettings
from socialrl.teachers.priors import PriorSettings
from socialrl.teachers.recorded import RecordedSettings

TEACHERS: dict[str, type[TeacherSettings] | str] = {
    "pretrained": PretrainedSettings,
    "scripted": ScriptedSettings,
    "random": RandomSettings,
    "prior": PriorSettings,
    "recorded": RecordedSettings,
    "person": "socialrl.viewer.person:PersonSettings",
}

__all__ = ["TEACHERS", "Demonstrations", "Member", "Stage", "Teacher", "TeacherSettings"]
