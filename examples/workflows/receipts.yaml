# yaml-language-server: $schema=../../docs/workflow.schema.json
name: receipts
description: Add each receipt that lands in receipts/ to expenses.csv. A large one asks first.

triggers:
  - files: {paths: ["receipts/*.txt", "receipts/*.eml"], changes: [created]}
    input:
      path: ${{ event.path }}

input:
  properties:
    path: {type: string}
    limit: {type: number, default: 200}
  required: [path]

tools: []
budget: {steps: 5}

nodes:
  text:
    tool: read_file
    arguments:
      path: ${{ input.path }}

  receipt:
    agent: Read the attached receipt. The total is what was paid, with tax.
    attach:
      receipt.txt: ${{ nodes.text }}
    output:
      type: object
      properties:
        date: {type: string, pattern: '^\d{4}-\d\d-\d\d$'}
        seller: {type: string}
        total: {type: number}
        currency: {type: string, pattern: "^[A-Z]{3}$"}
      required: [date, seller, total, currency]

  large:
    condition: nodes.receipt.total > input.limit
    then: confirm

  confirm:
    approval: Book ${{ nodes.receipt.total }} ${{ nodes.receipt.currency }} from ${{ input.path }}?
    details: ${{ nodes.receipt }}

  row:
    needs: confirm
    join: any # It runs if `confirm` was skipped, and not if it was rejected.
    python: |
      import csv, io

      def as_text(cell):  # A spreadsheet would run a cell that starts like a formula.
          return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell

      it, row = args["receipt"], io.StringIO()
      cells = [it["date"], as_text(it["seller"]), f"{it['total']:.2f}", it["currency"]]
      csv.writer(row, lineterminator="").writerow([*cells, as_text(args["path"])])
      row.getvalue()
    arguments:
      receipt: ${{ nodes.receipt }}
      path: ${{ input.path }}

  append:
    shell: |
      [ -s expenses.csv ] || echo date,seller,total,currency,receipt >> expenses.csv
      printf '%s\n' "$ROW" >> expenses.csv
    env:
      ROW: ${{ nodes.row }}
    checks:
      - {kind: file, path: expenses.csv, contains: "date,seller,total"}

output: ${{ nodes.row }}
