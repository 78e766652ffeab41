"""Views of samples that are easy to compare."""


def label_rows(samples, name):
    labels = samples.labels[name]
    return [labels.names[code] for code in labels.codes]


def warnings_of(samples):
    return {warning.code: str(warning) for warning in samples.warnings}
