# yaml-language-server: $schema=../../docs/workflow.schema.json
name: morning-digest
description: Read some pages each weekday morning, and write one digest of what matters to you.

triggers:
  - schedule: {cron: "30 7 * * 1-5"}

input:
  properties:
    pages:
      type: array
      items: {type: string}
      minItems: 1
      maxItems: 20
      default:
        - https://blog.python.org/
        - https://www.sqlite.org/news.html
    interests:
      type: string
      default: new releases and security fixes

tools: [] # A page could ask the model for anything, so it has nothing to do that with.
budget: {steps: 60, seconds: 10m}

nodes:
  sections:
    map: input.pages
    each:
      nodes:
        page:
          tool: web_fetch
          arguments:
            url: ${{ item }}
          retries: 1
          backoff: 2s
          timeout: 1m
        summary:
          agent: |
            It is ${{ run.started }}. In up to three bullet points, say what the attached page has
            from the last week on ${{ input.interests }}. If it has nothing, say "Nothing new."
          attach:
            page.md: ${{ nodes.page }}
      output: ${{ nodes.summary }}
      # One dead site does not cost you the digest, and the digest says what it lacks.
      fallback:
        value: "Not read: ${{ error.message }}"

  path:
    value: digests/${{ run.started.substring(0, 10) }}.md

  headed:
    python: |
      "".join(f"## {page}\n\n{text}\n\n" for page, text in zip(args["pages"], args["sections"]))
    arguments:
      pages: ${{ input.pages }}
      sections: ${{ nodes.sections }}

  write:
    tool: write_file
    arguments:
      path: ${{ nodes.path }}
      content: ${{ nodes.headed }}

output: Wrote ${{ nodes.path }}.
