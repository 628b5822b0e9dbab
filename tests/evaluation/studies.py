from mfcgpe_dist.evaluation.study import StudyData


def design_study(plan, protocol, settings):
    return StudyData(plan, protocol, settings, None).study(plan)
