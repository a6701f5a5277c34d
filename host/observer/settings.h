// The environment variables by which `culua profile` instructs the observer.
#pragma once

// A private folder that lasts until the report is made. Each process writes its files there.
#define OBSERVER_FOLDER "CULUA_OBSERVER_FOLDER"
// The path of the toolkit's CUPTI.
#define OBSERVER_CUPTI "CULUA_OBSERVER_CUPTI"
