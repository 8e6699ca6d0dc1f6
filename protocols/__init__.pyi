from .schema import Protocol as Protocol
