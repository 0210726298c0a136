# The commonest words of some text files.
vars:
  text: LICENSE
datasets:
  words:
    - read: {url: "${text}", format: text}
    - explode: split(lower(line), '[^a-z]+') AS word
    - filter: length(word) > 3
    - aggregate: {by: [word], compute: [count(*) AS n]}
    - sort: [n DESC, word]
    - limit: 5
    - print: table
