// How `culua profile --capture` instructs the observer, and hears back.
#pragma once

// A part of the kernel's name; or after an equals sign, its symbol.
#define CAPTURE_NAME "CULUA_CAPTURE_NAME"
// Which of a process's matching launches, from 1.
#define CAPTURE_NUMBER "CULUA_CAPTURE_NUMBER"
// An empty file to write to.
#define CAPTURE_PATH "CULUA_CAPTURE_PATH"

// These are in the observer's folder. The process that makes the first is the one that captures. Its lines
// are "begun", "saved" or "refused"; the kernel's name; and why it was refused.
#define OUTCOME_FILE "capture-outcome"
// Each process adds "graph" if it launches one, and at its exit the count of its matching launches.
#define SIGHTINGS_FILE "capture-sightings"
