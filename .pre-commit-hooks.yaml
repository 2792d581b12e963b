- id: grammarkit-check
  name: grammarkit check
  description: Report the faults of grammars and JSON Schemas.
  entry: grammarkit check
  language: python
  files: '(?i)(\.(ebnf|gbnf|w3c|bnf|iso|isoebnf|abnf|lark|regex)|(^|[./_-])schema\.(json|ya?ml))$'
