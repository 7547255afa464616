"""Teachers: sources of advice, each giving an action and how sure it is."""

from socialrl.teachers.base import Member, Stage, Teacher, TeacherSettings
from socialrl.teachers.demonstrations import Demonstrations
from socialrl.teachers.priors import PriorSettings
from socialrl.teachers.random_player import RandomSettings
from socialrl.teachers.recorded import RecordedSettings
from socialrl.teachers.scripted import ScriptedSettings
from socialrl.teachers.trained import ConditionSettings, ParentSettings, PretrainedSettings
from socialrl.teachers.yoked import YokedSettings

TEACHERS: dict[str, type[TeacherSettings] | str] = {
    "pretrained": PretrainedSettings,
    "condition": ConditionSettings,
    "yoked": YokedSettings,
    "parent": ParentSettings,
    "scripted": ScriptedSettings,
    "random": RandomSettings,
    "prior": PriorSettings,
    "recorded": RecordedSettings,
    "person": "socialrl.viewer.person:PersonSettings",
}

__all__ = ["TEACHERS", "Demonstrations", "Member", "Stage", "Teacher", "TeacherSettings"]
