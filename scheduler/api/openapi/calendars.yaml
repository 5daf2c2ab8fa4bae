tags:
  - { name: Calendars, description: 'Working days, which schedules of any group may keep to.' }
paths:
  /calendars:
    get:
      operationId: listCalendars
      summary: List calendars, by name
      parameters:
        - { $ref: '#/components/parameters/limit' }
        - { $ref: '#/components/parameters/cursor' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [items, next_cursor]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    items: { $ref: '#/components/schemas/Calendar' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
    post:
      operationId: createCalendar
      summary: Create a calendar
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/CalendarInput' }
      responses:
        '201':
          description: Created.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Calendar' }
  /calendars/import:
    post:
      operationId: importCalendar
      summary: Read the dates in an .ics file or a list
      description: It stores nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              additionalProperties: false
              properties:
                text: { type: string, description: The file's content. }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [holidays, workdays]
                additionalProperties: false
                properties:
                  holidays: { $ref: '#/components/schemas/Holidays' }
                  workdays: { $ref: '#/components/schemas/Workdays' }
  /calendars/{name}:
    parameters:
      - { name: name, in: path, schema: { type: string }, required: true }
    get:
      operationId: getCalendar
      summary: Read a calendar
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Calendar' }
    put:
      operationId: replaceCalendar
      summary: Replace a calendar, and reschedule its jobs
      parameters:
        - name: If-Match
          in: header
          schema: { type: string }
          description: '`status.digest` in quotes. The answer is 412 if it has changed since.'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/CalendarInput' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Calendar' }
    delete:
      operationId: deleteCalendar
      summary: Delete a calendar that no job uses
      responses:
        '204': { description: Done. }
components:
  schemas:
    Holidays:
      type: array
      items: { $ref: '#/components/schemas/Date' }
      maxItems: 5000
      description: Dates that are not working days.
    Workdays:
      type: array
      items: { $ref: '#/components/schemas/Date' }
      maxItems: 5000
      description: Dates that are working days whatever their weekday. None may be a holiday too.
    CalendarInput:
      type: object
      required: [name]
      additionalProperties: false
      properties:
        name: { type: string }
        description: { type: string }
        weekdays:
          type: array
          items: { type: string }
          description: Such as `mon` or `Monday`. Monday to Friday by default.
        holidays: { $ref: '#/components/schemas/Holidays' }
        workdays: { $ref: '#/components/schemas/Workdays' }
        status: { description: Ignored. }
    Calendar:
      type: object
      required: [name, description, weekdays, holidays, workdays, status]
      additionalProperties: false
      properties:
        name: { type: string }
        description: { type: string }
        weekdays:
          type: array
          items:
            type: string
            enum: [mon, tue, wed, thu, fri, sat, sun]
        holidays: { $ref: '#/components/schemas/Holidays' }
        workdays: { $ref: '#/components/schemas/Workdays' }
        status:
          type: object
          required: [jobs, covers_until, running_out, digest]
          additionalProperties: false
          properties:
            jobs: { type: integer, description: 'Jobs that use it, in all groups.' }
            covers_until:
              type: [string, 'null']
              format: date
              description: 31 December of the year of its last date. Null if it has no dates.
            running_out: { type: boolean, description: 'That is under 30 days away, or past.' }
            digest: { type: integer, description: Changes with the calendar. For `If-Match`. }
